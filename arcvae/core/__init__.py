"""The model and its training. It imports torch, pydantic and the standard library, and nothing else from arcvae.

Read the files in this order: settings, batch, network, trees, method, decoder, vae, teacher, schedule, fit, device.
Arc scores are [batch, dependent, head] everywhere, with the root at position 0.
"""
