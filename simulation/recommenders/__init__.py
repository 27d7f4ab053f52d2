"""Fit a recommender to a history, and take each user's candidates from it."""

from simulation.recommenders.candidates import candidates_from
from simulation.recommenders.models import Model, fit_model, model_name

__all__ = ["Model", "candidates_from", "fit_model", "model_name"]
