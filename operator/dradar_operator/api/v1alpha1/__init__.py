"""The custom resources, as pydantic models. `hack/generate` writes the CRDs from them."""
