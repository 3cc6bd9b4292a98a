"""Drop-ins for the `raymarching` packages of other projects."""
