// Counts the samples that could not be used, for the host to report.

// Not every device has 64-bit atomics, so the count is kept in two halves.
layout(set = 0, binding = 2) buffer Rejected { uint low, high; } rejected;

void count_rejected(uint samples) {
    if (samples == 0) return;
    uint before = atomicAdd(rejected.low, samples);
    bool overflowed = before + samples < before;
    if (overflowed) atomicAdd(rejected.high, 1u);
}
