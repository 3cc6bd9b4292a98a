# The module is empty. Importing it registers the operators of torch.ops.cuext_hash_encoder; see _ops.py.
