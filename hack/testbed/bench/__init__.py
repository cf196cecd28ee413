"""The benchmark that hack/bench runs. Each part is a module that returns its metrics by name."""
