"""From a model to a draft spec, and from candidates or data to a model that passes."""

ROUNDS = 8  # the default budget of `fit`
