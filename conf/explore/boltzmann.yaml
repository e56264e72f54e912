name: boltzmann
