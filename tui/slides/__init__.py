"""Presenter mode: a beat as a slide, and the stage that shows it."""
