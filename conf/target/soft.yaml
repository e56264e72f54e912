name: soft
