"""The trainer's side of a published folder: who may write to it, and what is written."""
