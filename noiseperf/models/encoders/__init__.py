"""Pretrained transformers encoders, fine-tuned or frozen."""
