//! Banks and trained networks as they are stored.
