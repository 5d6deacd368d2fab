// The workgroup's size and the two images, for every compute shader. src/accumulation.rs fills the set.

layout(local_size_x = 8, local_size_y = 8) in;

// `readonly` and `writeonly` also tell the validation layer which hazards to look for.
layout(set = 0, binding = 0, rgba32f) uniform readonly image2D newest_mean;
layout(set = 0, binding = 1, rgba32f) uniform writeonly image2D next_mean;
