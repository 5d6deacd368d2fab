#version 460
// The passes of a model.

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require

#include "bindings.glsl"
#include "constants.glsl"
#include "random.glsl"
#include "camera.glsl"
#include "mean.glsl"
#include "rejected.glsl"
#include "model/scene.glsl"
#include "model/texture.glsl"
#include "model/intersect.glsl"
#include "model/surface.glsl"
#include "model/media.glsl"
#include "model/fresnel.glsl"
#include "model/lights.glsl"
#include "model/floor.glsl"
#include "guide/guide.glsl"
#include "passes/pass.glsl"

// What is smoother than this shows other things clearly.
const float CLEAR_ROUGHNESS = 0.1;
const uint MOST_CLEAR_SURFACES = 8;

// The way on from smooth glass or a mirror. Any other surface gives zero.
vec3 direction_past(Surface surface, vec3 direction) {
    PackedMaterial material = surface.material;
    if (!GLOSS || material.roughness > CLEAR_ROUGHNESS || (material.flags & MATERIAL_UNLIT) != 0) return vec3(0);
    vec3 mirrored = reflect(direction, surface.shading_normal);
    if (dot(mirrored, surface.normal) <= 0.0) mirrored = reflect(direction, surface.normal);
    if (material.metallic > 0.5) return mirrored;
    if (!TRANSMISSION || material.transmission <= 0.5) return vec3(0);
    if (!is_volume(surface)) return direction;
    vec3 refracted = refract(direction, surface.shading_normal, surface.front ? 1.0 / material.ior : material.ior);
    return refracted == vec3(0) ? mirrored : refracted;
}

vec3 own_light_of(Surface surface) {
    if ((surface.material.flags & MATERIAL_UNLIT) != 0) return surface.material.base_colour.rgb;
    return surface.front || (surface.material.flags & MATERIAL_DOUBLE_SIDED) != 0 ? surface.material.emission : vec3(0);
}

// What a cell does with its rays. Its brightness is patterned, so that the cells can be told apart.
vec3 guide_colour(Surface surface) {
    Place place = place_at(surface.position, surface.normal, false);
    if (place.cell == NONE) return vec3(0.5);
    Cell cell = guide.cells[place.cell];
    uint pattern = xxhash32(guide.notebooks[place.cell].corner, guide.notebooks[place.cell].level);
    vec3 shares = vec3(max(cell.shadow_chances.y, cell.shadow_chances.z), cell.steering / MOST_STEERING, cell.shadow_chances.x);
    return mix(vec3(0.2), vec3(1), shares) * mix(0.7, 1.0, unit_floats(uvec2(pattern)).x);
}

// Metal and glass are all reflection. Other materials are mostly diffuse, and look the same from everywhere.
float steady_angle_of(PackedMaterial material) {
    float diffuse = (1.0 - material.metallic) * (1.0 - material.transmission);
    return GLOSS ? 0.01 + 0.5 * material.roughness * material.roughness + 0.1 * diffuse : 1.0;
}

// The unseen floor counts too, since its shadow moves with it.
bool first_shape(Ray ray, out FirstHit first) {
    first = FirstHit(distance_to_floor(ray), 0, vec3(0, 1, 0), vec3(0), 1.0, false);
    Hit hit = intersect(ray, first.distance, NO_TRIANGLE, Query(FOR_CAMERA, 0, 0));
    if (hit.triangle != NONE) {
        Surface surface = surface_at(hit, ray);
        first = FirstHit(hit.t, 0, surface.smooth_normal, vec3(0), steady_angle_of(surface.material), max3(surface.material.emission) >= 1.0);
    }
    return first.distance < FAR;
}

// Where a mirror or glass shows only the background, it keeps its own normal and colour.
bool first_hit(Ray ray, out FirstHit first) {
    blends_by_half = trace.first_sample == 0;
    if (QUANTITY == SHAPE) return first_shape(ray, first);
    first = FirstHit(FAR, 0, vec3(0), vec3(1), 0.0, false);
    PlacedTriangle start = NO_TRIANGLE;
    uint purpose = FOR_CAMERA;
    for (uint met = 0; met <= MOST_CLEAR_SURFACES; met++) {
        Hit hit = intersect(ray, distance_to_floor(ray), start, Query(purpose, 0, CUTOUTS ? random_bits() : 0));
        if (hit.triangle == NONE || traversal_cut_short) {
            bool sees_backdrop = BACKDROP && purpose == FOR_CAMERA;
            if (QUANTITY == AUXILIARY && !sees_backdrop) glow += brightness(first.albedo * environment(ray.direction).rgb);
            break;
        }
        Surface surface = surface_at(hit, ray);
        if (QUANTITY == AUXILIARY) glow += brightness(first.albedo * own_light_of(surface));
        if (met == 0) first = FirstHit(hit.t, surface.material_index, vec3(0), vec3(1), 0.0, false);
        vec3 onward = QUANTITY == PICK ? vec3(0) : direction_past(surface, ray.direction);
        bool crosses = dot(onward, surface.normal) < 0.0;
        first.normal = surface.shading_normal;
        // A volume is crossed twice, and gives its colour once.
        first.albedo *= crosses && is_volume(surface) ? sqrt(surface.material.base_colour.rgb) : surface.material.base_colour.rgb;
        if (QUANTITY == GUIDE) first.albedo = guide_colour(surface);
        if (onward == vec3(0)) break;
        if (!crosses) purpose = FOR_BOUNCE;
        ray = leave(surface, onward);
        start = surface.triangle;
    }
    if (traversal_cut_short) count_rejected(1);
    return first.distance < FAR;
}
