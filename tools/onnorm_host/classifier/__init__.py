"""From labelled recordings, or a scikit-learn model, to a config with the key `model`."""
