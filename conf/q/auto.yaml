# conv on images, mlp on vectors
name: auto
