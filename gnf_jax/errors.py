"""The exceptions that the package raises on purpose."""


class InputError(ValueError):
    """The data, file or setting cannot be used. The message names the cause and a remedy."""


class TrainingError(RuntimeError):
    """Training produced nothing usable."""
