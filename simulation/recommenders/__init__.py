"""Fit a recommender to a history, take each user's candidates from it, and measure how much they are wanted."""

from simulation.recommenders.appetite import BARE_SCORES, Appetite, measure_appetite
from simulation.recommenders.candidates import candidates_from
from simulation.recommenders.models import Model, fit_model, model_name, recommender_of

__all__ = [
    "BARE_SCORES",
    "Appetite",
    "Model",
    "candidates_from",
    "fit_model",
    "measure_appetite",
    "model_name",
    "recommender_of",
]
