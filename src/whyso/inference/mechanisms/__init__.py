"""The distribution of one column given others, which noise can be put through and recovered from."""
