"""eval-init: from a few answers to a working eval script and its cases."""
