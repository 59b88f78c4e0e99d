package memory

const maxrssUnit = 1024
