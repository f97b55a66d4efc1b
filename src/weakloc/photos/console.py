"""What `fit` and `locate` say while they work."""

import logging


def show_log(level: int = logging.INFO) -> None:
    """For entry points. In a program of your own, configure the logger `weakloc` as you like."""
    logger = logging.getLogger("weakloc")
    logger.setLevel(level)
    logger.addHandler(logging.StreamHandler())
    logger.propagate = False
