"""The orchestrator: from a config to results. Start reading at `pipeline.py`."""
