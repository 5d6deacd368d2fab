#version 460
// The passes of a model.

#extension GL_EXT_buffer_reference : require

#include "bindings.glsl"
#include "constants.glsl"
#include "random.glsl"
#include "camera.glsl"
#include "mean.glsl"
#include "rejected.glsl"
#include "model/scene.glsl"
#include "model/texture.glsl"
#include "model/bvh.glsl"
#include "model/surface.glsl"
#include "passes/pass.glsl"

bool first_hit(Ray ray, out FirstHit first) {
    Hit hit = intersect(ray, FAR, NO_TRIANGLE, Query(FOR_CAMERA, 0, CUTOUTS ? random_bits() : 0));
    if (traversal_cut_short) count_rejected(1);
    if (hit.triangle == NONE || traversal_cut_short) return false;
    Surface surface = surface_at(hit, ray);
    first = FirstHit(hit.t, surface.shading_normal, surface.material.base_colour.rgb, surface.material_index);
    return true;
}
