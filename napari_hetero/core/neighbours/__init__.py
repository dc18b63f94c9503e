"""The one pass over the voxels: each voxel's difference from its most similar face neighbour."""
