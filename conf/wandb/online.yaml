name: online
