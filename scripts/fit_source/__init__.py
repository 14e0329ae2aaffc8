"""Refits the weights of `bot/source/model.json` on fixed crashes. See docs/source.md."""
