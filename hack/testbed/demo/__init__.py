"""The demos that hack/demo runs. Each `run_demo` returns whether its campaign had the expected outcome."""
