// The unseen floor. A ray that meets it sees the environment behind it, dimmed by the share of the floor's light
// that the model takes away (after Debevec, "Rendering Synthetic Objects into Real Scenes", 1998).

// The floor's light is summed over no more punctual lights than this, which then stand for the rest.
const uint MOST_FLOOR_LIGHTS = 256;

// It is met from above only, and ends where floats would grow coarse.
float distance_to_floor(Ray ray) {
    float height = ray.origin.y - scene.floor_height;
    return FLOOR && height > 0.0 && height < -ray.direction.y * scene.floor_reach ? height / -ray.direction.y : FAR;
}

Surface floor_at(vec3 position, vec3 albedo) {
    Surface surface;
    surface.position = vec3(position.x, scene.floor_height, position.z);
    surface.offset = surface.bulge = 0.0;
    surface.normal = surface.smooth_normal = surface.shading_normal = surface.coat_normal = vec3(0, 1, 0);
    surface.brushing = vec3(1, 0, 0);
    surface.front = surface.twin_front = true;
    surface.triangle = NO_TRIANGLE;
    surface.material_index = scene.floor_material;
    surface.material = scene.materials.at[scene.floor_material];
    surface.material.base_colour.rgb = albedo;
    surface.twin_volume = NONE;
    surface.near_media = surface.far_media = uvec4(NONE);
    surface.eta = 1.0;
    surface.tint = vec3(1);
    return surface;
}

// The radiance that a white floor would have here with no model on it.
vec3 open_floor_radiance(vec3 position) {
    vec3 irradiance = vec3(0);
    uint count = (LIGHT_KINDS & LIGHT_PUNCTUAL) != 0 ? min(scene.light_count, MOST_FLOOR_LIGHTS) : 0;
    float lights_for_one = float(scene.light_count) / float(max(count, 1));
    for (uint i = 0; i < count; i++) {
        LightSample light = punctual_light(uint((float(i) + 0.5) * lights_for_one), position);
        irradiance += light.value * max(light.direction.y, 0.0) * lights_for_one;
    }
    return scene.open_floor_radiance + irradiance / PI;
}

// Even light casts a shadow that thins out but never ends. This ends it, where little of it is left, so that
// the backdrop further out is clean.
float soft_shadow_kept(vec3 position) {
    vec2 beyond = max(max(scene.footprint.xy - position.xz, position.xz - scene.footprint.zw), 0.0);
    return 1.0 - smoothstep(1.5, 4.0, length(beyond) / scene.model_height);
}
