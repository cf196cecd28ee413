"""DRadarEval: runs each task with each harness and model, and scores the trials."""
