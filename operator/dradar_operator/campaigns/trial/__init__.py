"""The steps in the Pod of one trial: setup, agent, collection, verifier and scoring."""
