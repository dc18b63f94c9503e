"""Clusters refined into tissue maps: bias field, spatial prior and several contrasts."""
