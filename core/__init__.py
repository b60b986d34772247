"""Everything toolglass does that needs no screen. Start reading at `loop.py`."""
