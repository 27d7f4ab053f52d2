"""Commands that answer a question: tune, plan, fit and evaluate."""
