name: "on"
