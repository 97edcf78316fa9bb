"""The parts of `LDSClassifier`."""
