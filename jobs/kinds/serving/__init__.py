"""The kinds that serve a model. Each job of theirs is one version of a service."""
