// Chooses among many lights, by how much each group of them would give a point if nothing were in the way.
// src/scene/light_tree.rs builds the trees.

#include "model/nearness.glsl"

struct Receiver {
    vec3 point;
    vec3 normal;  // zero if light from all sides counts
};

// Below the root, this share of the choices between two ignores their weights, since the brighter may be hidden.
const float BY_TOSS = 1.0 / 256.0;

// A node's weight by the light that it would give, and by its nearness alone.
vec2 weights_of(LightNode node, bool is_punctual, Receiver receiver) {
    vec3 way = node.centre - receiver.point;
    float weight = nearness(node, receiver.point, 0.0);
    if (is_punctual && node.child_count == 0) {
        weight = share_within_reach(scene.lights.at[node.first], receiver.point) / max(dot(way, way), 1e-30);
    }
    if (receiver.normal != vec3(0)) {
        // Shading normals can make much of light that only grazes the triangle, or is a little behind it.
        float cosine = (dot(receiver.normal, way) + node.radius) / max(length(way), 1e-15);
        weight *= cosine > 0.0 ? min(cosine, 1.0) + 0.1 : VERTICES ? 0.03 : 0.0;
    }
    return max(vec2(node.power, 1) * weight, 1e-36);
}

// Multiplies `chance` by that of a choice, and stretches what is left of `u` for the next one.
void note_choice(float own, bool is_drawn, inout float u, inout float chance) {
    // No child is drawn more seldom than the steps of `u` allow.
    own = max(own, exp2(-23.0));
    u = min(u / own, 0.9999999);
    chance *= own;
    // Each choice uses up some of the number's bits.
    if (is_drawn && chance < exp2(-10.0)) u = unit_floats(uvec2(random_bits())).x;
}

// The brightest lights may be shut away. So the root's children get more for being near, as far as they are outshone.
LightNode child_of_root(LightTree tree, bool is_punctual, Receiver receiver, uint wanted, inout float u, inout float chance) {
    LightNode node = tree.at[0];
    uint first = node.start, end = node.start + node.child_count;
    vec2 totals = vec2(0);
    float brightest = 0.0, light_of_near = 0.0;  // the second is a mean, weighed by nearness
    for (uint child = first; child < end; child++) {
        vec2 weights = weights_of(tree.at[child], is_punctual, receiver);
        totals += weights;
        brightest = max(brightest, weights.x);
        light_of_near = mix(light_of_near, weights.x, weights.y / totals.y);
    }
    float whole = 2.0 - light_of_near / brightest, own = 1.0;
    for (uint child = first; child < end; child++) {
        node = tree.at[child];
        vec2 weights = weights_of(node, is_punctual, receiver);
        own = dot(weights / totals, vec2(1, 1.0 - weights.x / brightest)) / whole;
        if (wanted == NONE ? u < own || child + 1 == end : wanted < node.first + node.count) break;
        u -= own;
    }
    note_choice(own, wanted == NONE, u, chance);
    return node;
}

// Goes down to the leaf that holds the lamp `wanted` or, if that is NONE, to one that is drawn with `u`.
// Multiplies `chance` by that of drawing it.
LightNode descend(bool is_punctual, uint from, Receiver receiver, uint wanted, inout float u, inout float chance) {
    LightTree tree = is_punctual ? scene.punctual_tree : scene.lamp_tree;
    LightNode node = tree.at[from];
    if (LIGHT_TREES && from == 0 && node.child_count > 0) node = child_of_root(tree, is_punctual, receiver, wanted, u, chance);
    while (LIGHT_TREES && node.child_count > 0) {
        LightNode first = tree.at[node.start], second = tree.at[node.start + 1];
        vec2 weights = vec2(weights_of(first, is_punctual, receiver).x, weights_of(second, is_punctual, receiver).x);
        vec2 chances = mix(weights / (weights.x + weights.y), vec2(0.5), BY_TOSS);
        bool takes_first = wanted == NONE ? u < chances.x : wanted < second.first;
        node = takes_first ? first : second;
        if (!takes_first) u -= chances.x;
        note_choice(takes_first ? chances.x : chances.y, wanted == NONE, u, chance);
    }
    return node;
}
