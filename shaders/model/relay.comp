#version 460
// trace.comp for a dense model on lavapipe, which ends an invocation's loops after 65,535 turns in all.
//
// Each pixel gets several invocations, and they run its one path as a relay: the path is put down after every
// bounce, and when an invocation is out of turns, the next takes it up. Lavapipe runs them one after another.

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_control_flow_attributes : require
#define IN_ONE_TURN [[unroll]]

#include "bindings.glsl"
#include "constants.glsl"
#include "random.glsl"
#include "camera.glsl"
#include "mean.glsl"
#include "rejected.glsl"
#include "model/path.glsl"
#include "model/film.glsl"

layout(local_size_z_id = 5) in;

const uint WAITING = 0, RUNNING = 1, FINISHED = 2;

struct Baton {
    Path path;
    Ray ray;
    float wavelength;
    uvec3 random_numbers;
};

shared Baton batons[64];
shared uint states[64];

// A loop that the compiler cannot unroll runs only once when there are no turns left.
bool has_turns_left() {
    uint turns = 0;
    while (turns <= trace.sample_count) turns++;
    return turns > 1;
}

void put_down(uint slot, Ray ray) {
    batons[slot] = Baton(path, ray, wavelength, uvec3(random_state, random_index, plain_state));
}

Ray take_up(uint slot) {
    path = batons[slot].path;
    wavelength = batons[slot].wavelength;
    random_state = batons[slot].random_numbers.x;
    random_index = batons[slot].random_numbers.y;
    plain_state = batons[slot].random_numbers.z;
    return batons[slot].ray;
}

// The host asks for one sample a dispatch.
void main() {
    uvec2 pixel = trace.tile_origin + gl_GlobalInvocationID.xy;
    uint slot = gl_LocalInvocationIndex % 64;
    bool is_in_picture = all(lessThan(pixel, trace.size)), is_first = gl_LocalInvocationID.z == 0;
    if (is_first) {
        seed_random(pixel, trace.first_sample, trace.seed);
        Ray ray = camera_ray(vec2(pixel) + jitter(trace.first_sample));
        start_path();
        put_down(slot, ray);
        states[slot] = is_in_picture ? WAITING : FINISHED;
    }
    barrier();

    // No memory barrier goes with the state: lavapipe would let all the other invocations go by at that point.
    if (atomicCompSwap(states[slot], WAITING, RUNNING) == WAITING) {
        Ray ray = take_up(slot);
        uint state = WAITING;
        while (state == WAITING) {
            Hit hit = next_hit(ray);
            bool goes_on = bounce(ray, hit);
            if (!has_turns_left()) break;
            put_down(slot, ray);
            if (!goes_on) state = FINISHED;
        }
        atomicExchange(states[slot], state);
    }
    barrier();

    if (!is_first || !is_in_picture) return;
    vec4 mean = trace.samples_held == 0 ? vec4(0) : imageLoad(newest_mean, ivec2(pixel));
    Film film = film_with(mean, pixel);
    add_result(film, states[slot] == FINISHED ? result_of(batons[slot].path) : CUT_SHORT, trace.first_sample);
    store(pixel, film);
}
