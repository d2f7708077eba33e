# Every cable listed: two switches of three nodes each, joined by two thin links.
version: 1
nodes: {gpu: h100, count: 6, gpus: 1, nics: 1}
fabric:
  kind: explicit
  switches: [left, right]
  links:
    - {from: "node[0-2]:nic0", to: left}
    - {from: "node[3-5]:nic0", to: right}
    - {from: left, to: right, speed: 100Gb/s, count: 2, latency: 500ns}
