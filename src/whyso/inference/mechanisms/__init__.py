"""The distribution of one column given others, as something that noise can be put through and recovered from."""
