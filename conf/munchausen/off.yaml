name: "off"
