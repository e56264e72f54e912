name: scalar
