"""What stock serves, by formula and in a replay. `fit` and `plan` share it."""
