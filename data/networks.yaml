#   efficiency    payload over line rate: headers, and what congestion control leaves unused
#   link_latency  one cable and the switch at its end
#   host_latency  both NICs and their drivers, once for each message
infiniband:
  routing: adaptive
  efficiency: [0.975, assumed]
  link_latency: [150ns, unverified]
  host_latency: [600ns, ml-engineering]
roce: &roce
  routing: ecmp
  efficiency: [0.97, assumed]
  link_latency: [500ns, assumed]
  host_latency: [1us, assumed]
spectrum-x: {<<: *roce, routing: adaptive}
efa:
  routing: adaptive
  efficiency: [0.95, assumed]
  link_latency: [1us, assumed]
  host_latency: [15us, assumed]
slingshot:
  routing: adaptive
  efficiency: [0.95, assumed]
  link_latency: [300ns, assumed]
  host_latency: [2us, assumed]
tcp:
  routing: ecmp
  efficiency: [0.9, assumed]
  link_latency: [500ns, assumed]
  host_latency: [30us, assumed]
