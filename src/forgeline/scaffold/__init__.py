"""Generates feedstocks: for existing projects (`init`), and for imported Visual Studio projects."""
