// From a hit to the point, its normals, and its material with the textures applied.

struct Surface {
    vec3 position;
    float offset;        // along the normal, just past the position's rounding error
    vec3 normal;         // the triangle's own, on the side that the ray came from
    bool front;
    vec3 shading_normal;
    vec3 coat_normal;
    PlacedTriangle triangle;
    uint material_index;
    PackedMaterial material;
};

// A ray that leaves the surface, on whichever side the direction points to.
Ray leave(Surface surface, vec3 direction) {
    float offset = dot(direction, surface.normal) < 0.0 ? -surface.offset : surface.offset;
    return Ray(surface.position + offset * surface.normal, direction);
}

// Without squaring first, which tiny or huge triangles would not survive.
vec3 unit_or(vec3 v, vec3 fallback) {
    float size = max3(abs(v));
    return size > 1e-36 ? normalize(v / size) : fallback;
}

void apply_textures(inout PackedMaterial material, vec4 uvs, inout vec3 bump, inout vec3 coat_bump) {
    for (uint i = 0; i < material.texture_count; i++) {
        PackedTexture use = scene.textures.at[material.first_texture + i];
        vec4 value = look_up(use, uvs);
        vec3 direction = (2.0 * value.xyz - 1.0) * vec3(use.scale, use.scale, 1);
        switch (use.slot) {
        case SLOT_BASE: material.base_colour *= value; break;
        case SLOT_EMISSION: material.emission *= value.rgb; break;
        case SLOT_METAL_ROUGH: material.roughness *= value.g; material.metallic *= value.b; break;
        case SLOT_NORMAL: bump = direction; break;
        case SLOT_TRANSMISSION: material.transmission *= value.r; break;
        case SLOT_SPECULAR: material.specular *= value.a; break;
        case SLOT_SPECULAR_COLOUR: material.f0 *= value.rgb; break;
        case SLOT_SPECULAR_GLOSS: material.f0 *= value.rgb; material.roughness = 1.0 - (1.0 - material.roughness) * value.a; break;
        case SLOT_CLEARCOAT: material.clearcoat *= value.r; break;
        case SLOT_CLEARCOAT_ROUGH: material.clearcoat_roughness *= value.g; break;
        case SLOT_CLEARCOAT_NORMAL: coat_bump = direction; break;
        case SLOT_SHEEN_COLOUR: material.sheen_colour *= value.rgb; break;
        case SLOT_SHEEN_ROUGH: material.sheen_roughness *= value.a; break;
        }
    }
}

Surface surface_at(Hit hit, vec3 direction) {
    Triangle triangle = triangle_at(hit.triangle);
    Attributes attributes = interpolate(triangle.corners, vec3(1.0 - hit.weights.x - hit.weights.y, hit.weights));
    vec3 ab = triangle.b - triangle.a, ac = triangle.c - triangle.a;
    // From the corners and not along the ray, whose error would grow with the distance.
    vec3 position = triangle.a + (hit.weights.x * ab + hit.weights.y * ac);
    vec3 normal = cross(ab, ac), magnitude = abs(position);
    float extent = max3(abs(ab) + abs(ac));
    if (INSTANCES && hit.instance != NONE) {
        Instance instance = scene.instances.at[hit.instance];
        mat3 linear = mat3(instance.to_world), inverse_transpose = mat3(instance.to_object);
        vec3 squared_scales = vec3(dot(linear[0], linear[0]), dot(linear[1], linear[1]), dot(linear[2], linear[2]));
        extent = (extent + max3(magnitude)) * sqrt(max3(squared_scales));
        position = vec4(position, 1) * instance.to_world;
        magnitude = vec3(max3(abs(position)));
        normal = inverse_transpose * normal;
        attributes.normal = inverse_transpose * attributes.normal;
        attributes.tangent = vec4(attributes.tangent.xyz * linear, determinant(linear) < 0.0 ? -attributes.tangent.w : attributes.tangent.w);
    }
    normal = unit_or(normal, -direction);

    Surface surface;
    surface.position = position;
    surface.offset = exp2(-21.0) * (dot(abs(normal), magnitude) + extent);
    surface.front = dot(normal, direction) < 0.0;
    surface.normal = surface.shading_normal = surface.coat_normal = surface.front ? normal : -normal;
    surface.triangle = PlacedTriangle(triangle.id, hit.instance);
    surface.material_index = triangle.material;
    surface.material = scene.materials.at[triangle.material];
    surface.material.base_colour *= attributes.colour;

    vec3 bump = vec3(0, 0, 1), coat_bump = bump;
    if (TEXTURES) apply_textures(surface.material, attributes.uvs, bump, coat_bump);
    if (VERTICES) {
        vec3 smoothed = unit_or(attributes.normal, normal);
        vec3 tangent = unit_or(attributes.tangent.xyz - smoothed * dot(smoothed, attributes.tangent.xyz), vec3(0));
        mat3 basis = mat3(tangent, cross(smoothed, tangent) * (attributes.tangent.w < 0.0 ? -1.0 : 1.0), smoothed);
        // The triangle decides the side, even where the file's normals point the other way.
        if (dot(smoothed, surface.normal) < 0.0) basis = -basis;
        surface.shading_normal = unit_or(basis * bump, basis[2]);
        if (LAYERS) surface.coat_normal = unit_or(basis * coat_bump, basis[2]);
    }
    return surface;
}
