// Which volumes a path is inside of, what they absorb, and what lies on each side of a surface.
//
// Media are a list of up to four materials, filled up with NONE. The one that was entered last comes first, and
// is the one that counts: so where two volumes overlap, leaving the other one changes nothing.

const uvec4 AIR = uvec4(NONE);

// In nanometres. glTF gives each index of refraction for the first.
const float YELLOW = 587.56, RED_END = 660.0, BLUE_END = 430.0;

// The path's own, once it has met glass that splits colours.
float wavelength = YELLOW;

// The colour that stands for the light at `u` of the way from red to blue. Its mean over all u is white.
vec3 spectrum_colour(float u) {
    float red = clamp(1.5 - 3.0 * u, 0.0, 1.0), blue = clamp(3.0 * u - 1.5, 0.0, 1.0);
    return 3.0 * vec3(red, 1.0 - red - blue, blue);
}

float ior_of(uint medium) {
    if (medium == NONE) return 1.0;
    float ior = scene.materials.at[medium].ior;
    if (!DISPERSION) return ior;
    // Cauchy's equation, as KHR_materials_dispersion has it.
    float over_abbe_number = scene.materials.at[medium].dispersion / 20.0;
    return max(ior + (ior - 1.0) * over_abbe_number * (523655.0 / (wavelength * wavelength) - 1.5168), 1.0);
}

bool is_inside(uvec4 media, uint material) {
    return any(equal(media, uvec4(material)));
}

uvec4 entering(uvec4 media, uint material) {
    return uvec4(material, media.xyz);
}

uvec4 leaving(uvec4 media, uint material) {
    return media.x == material ? uvec4(media.yzw, NONE)
         : media.y == material ? uvec4(media.xzw, NONE)
         : media.z == material ? uvec4(media.xyw, NONE)
         : media.w == material ? uvec4(media.xyz, NONE) : media;
}

// The share of the light that is left after a ray's way. A mesh that is not closed can be left without
// crossing it. That shows when the ray leaves the box around it, and its stated thickness then has to do.
vec3 travel(inout uvec4 media, Ray ray, float distance) {
    if (!VOLUMES || media.x == NONE) return vec3(1);
    PackedMaterial medium = scene.materials.at[media.x];
    vec3 to_planes = mix(ray.origin - medium.volume_min, medium.volume_max - ray.origin, greaterThan(ray.direction, vec3(0)));
    float within_box = -max3(-to_planes / max(abs(ray.direction), 1e-18));
    if (distance > within_box) {
        distance = min(distance, max(within_box, medium.thickness));
        media = leaving(media, media.x);
    }
    return exp(-medium.absorption * distance);
}

// For a volume's face that bounds nothing.
void make_thin_sheet(inout Surface surface) {
    surface.material.flags &= ~MATERIAL_VOLUME;
    surface.material.base_colour.rgb *= exp(-surface.material.absorption * surface.material.thickness);
}

// Takes a ray that started in `media` up to the surface that it has hit, and finds the media on both sides.
// Returns the share of the light that is left.
vec3 arrive(inout Surface surface, uvec4 media, Ray ray, float distance) {
    if (!VOLUMES) return vec3(1);
    uint own = surface.material_index, twin = surface.twin_volume;
    if (is_volume(surface) && !surface.front && !is_inside(media, own)) {
        // Either the path began inside, or this is an open mesh seen from behind.
        bool began_inside = clamp(ray.origin, surface.material.volume_min, surface.material.volume_max) == ray.origin;
        if (began_inside) media = entering(media, own);
        else make_thin_sheet(surface);
    }
    vec3 left = travel(media, ray, distance);
    // It is entered and left in the same place.
    if (is_volume(surface) && twin == own && !is_inside(media, own)) make_thin_sheet(surface);

    surface.near_media = surface.far_media = media;
    if (!is_volume(surface)) return left;
    if (twin != NONE) surface.far_media = surface.twin_front ? entering(media, twin) : leaving(media, twin);
    surface.far_media = surface.front ? entering(surface.far_media, own) : leaving(surface.far_media, own);
    surface.eta = ior_of(surface.far_media.x) / ior_of(media.x);

    // Light crosses a volume's boundary twice, and is to take on its colour once. Within one material there is no boundary.
    bool is_within_own = is_inside(media, own) && is_inside(surface.far_media, own);
    surface.tint = is_within_own ? vec3(1) : sqrt(surface.material.base_colour.rgb);
    if (twin != NONE && twin != own) surface.tint *= sqrt(scene.materials.at[twin].base_colour.rgb);
    return left;
}

uvec4 media_towards(Surface surface, vec3 direction) {
    return !VOLUMES ? AIR : dot(direction, surface.normal) < 0.0 ? surface.far_media : surface.near_media;
}
