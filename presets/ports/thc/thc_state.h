// THC's state. torch now keeps what it held, so the pointer is only passed around.
#ifndef CUEXT_PORTS_THC_STATE_H
#define CUEXT_PORTS_THC_STATE_H

struct THCState;

namespace cuext_ports {

static char state_storage;
[[maybe_unused]] static THCState* state = reinterpret_cast<THCState*>(&state_storage);

}  // namespace cuext_ports

#endif
