name: noisy
