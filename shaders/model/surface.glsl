// From a hit to the point, its normals, and its material with the textures applied.

// A corner whose normal is further than this cosine from its triangle's is a sharp edge that was smoothed by mistake.
const float SMOOTHEST_CORNER = 0.75;

struct Surface {
    vec3 position;
    float offset;        // along the normal, just past the position's rounding error
    vec3 normal;         // the triangle's own, on the side that the ray came from
    bool front;
    vec3 smooth_normal;  // of the curved surface that the triangles stand for
    float bulge;         // how far that surface lies above the position
    vec3 shading_normal;
    vec3 coat_normal;
    vec3 brushing;       // the direction of anisotropy
    PlacedTriangle triangle;
    uint material_index;
    PackedMaterial material;

    uint twin_volume;  // the material of a volume's face that lies in the same place, or NONE
    bool twin_front;

    // media.glsl fills these in.
    uvec4 near_media;
    uvec4 far_media;
    float eta;  // the far side's index of refraction over this side's
    vec3 tint;  // of the light that crosses
};

bool is_volume(Surface surface) {
    return VOLUMES && (surface.material.flags & MATERIAL_VOLUME) != 0;
}

bool lets_light_through(Surface surface) {
    return (TRANSMISSION && surface.material.transmission > 0.0) || (TRANSLUCENCY && surface.material.diffuse_transmission > 0.0);
}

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

// The x and y of a direction that a texture holds, turned and mirrored along with the texture.
vec2 texture_direction(PackedTexture use, vec4 value) {
    float side = use.u_row.x * use.v_row.y < use.u_row.y * use.v_row.x ? -1.0 : 1.0;
    // Where the image's own u points. The mesh's v runs against its bitangent.
    vec2 right = unit_or(vec3(side * use.v_row.yx, 0), vec3(1, 0, 0)).xy;
    return mat2(right, side * vec2(-right.y, right.x)) * (2.0 * value.xy - 1.0);
}

void apply_textures(inout PackedMaterial material, vec4 uvs, inout vec3 bump, inout vec3 coat_bump) {
    for (uint i = 0; i < material.texture_count; i++) {
        PackedTexture use = scene.textures.at[material.first_texture + i];
        vec4 value = look_up(use, uvs);
        vec3 direction = vec3(use.scale * texture_direction(use, value), 2.0 * value.z - 1.0);
        switch (use.slot) {
        case SLOT_BASE: material.base_colour *= value; break;
        case SLOT_EMISSION: material.emission *= value.rgb; break;
        case SLOT_METAL_ROUGH: material.roughness *= value.g; material.metallic *= value.b; break;
        case SLOT_NORMAL: bump = direction; break;
        case SLOT_TRANSMISSION: material.transmission *= value.r; break;
        case SLOT_SPECULAR: material.specular *= value.a; break;
        case SLOT_SPECULAR_COLOUR: material.specular_colour *= value.rgb; break;
        case SLOT_SPECULAR_GLOSS:
            material.specular_colour *= value.rgb;
            material.roughness = 1.0 - (1.0 - material.roughness) * value.a;
            break;
        case SLOT_CLEARCOAT: material.clearcoat *= value.r; break;
        case SLOT_CLEARCOAT_ROUGH: material.clearcoat_roughness *= value.g; break;
        case SLOT_CLEARCOAT_NORMAL: coat_bump = direction; break;
        case SLOT_SHEEN_COLOUR: material.sheen_colour *= value.rgb; break;
        case SLOT_SHEEN_ROUGH: material.sheen_roughness *= value.a; break;
        case SLOT_IRIDESCENCE: material.iridescence *= value.r; break;
        case SLOT_IRIDESCENCE_THICKNESS:
            material.iridescence_thickness = mix(material.iridescence_thinnest, material.iridescence_thickness, value.g);
            break;
        case SLOT_ANISOTROPY:
            vec2 turn = material.anisotropy_direction;
            material.anisotropy_direction = mat2(turn, -turn.y, turn.x) * direction.xy;
            material.anisotropy *= value.b;
            break;
        case SLOT_DIFFUSE_TRANSMISSION: material.diffuse_transmission *= value.a; break;
        case SLOT_DIFFUSE_TRANSMISSION_COLOUR: material.diffuse_transmission_colour *= value.rgb; break;
        }
    }
}

// How far the point lies below its corners' tangent planes, if the mesh is convex there and truly smooth
// (Hanika, "Hacking the Shadow Terminator", 2021). `normal` has unit length.
float bulge_at(Triangle triangle, vec3 weights, vec3 position, vec3 normal) {
    if (!VERTICES || triangle.corners == NONE) return 0.0;
    vec3 corners[] = {triangle.a, triangle.b, triangle.c};
    float bulge = 0.0, least_cosine = 1.0;
    for (uint i = 0; i < 3; i++) {
        vec3 own = scene.vertices.at[scene.corners.at[triangle.corners + i]].normal;
        float cosine = dot(own, normal);
        bulge += weights[i] * max(sign(cosine) * dot(corners[i] - position, own), 0.0);
        least_cosine = min(least_cosine, abs(cosine));
    }
    return least_cosine > SMOOTHEST_CORNER ? bulge : 0.0;
}

mat3 absolute(mat3 m) {
    return mat3(abs(m[0]), abs(m[1]), abs(m[2]));
}

// Notes a volume's face that lies where the hit does, since rays that leave the surface will not meet it.
void note_twin(inout Surface surface, Hit hit, vec3 direction) {
    surface.twin_volume = NONE;
    surface.twin_front = hit.twin_front;
    if (!VOLUMES || hit.twin_material == NONE || !is_volume(surface)) return;
    surface.offset += abs((hit.twin_t - hit.t) * dot(direction, surface.normal));
    // A face of the same material that faces the same way is only a copy, or the neighbour across an edge.
    bool is_copy = hit.twin_material == surface.material_index && hit.twin_front == surface.front;
    if (!is_copy && (scene.materials.at[hit.twin_material].flags & MATERIAL_VOLUME) != 0) surface.twin_volume = hit.twin_material;
}

Surface surface_at(Hit hit, Ray ray) {
    Triangle triangle = triangle_at(hit.triangle);
    vec3 weights = vec3(1.0 - hit.weights.x - hit.weights.y, hit.weights);
    Attributes attributes = interpolate(triangle.corners, weights);
    vec3 ab = triangle.b - triangle.a, ac = triangle.c - triangle.a;
    // From the corners and not along the ray, whose error would grow with the distance.
    vec3 position = triangle.a + (weights.y * ab + weights.z * ac);
    vec3 normal = unit_or(cross(ab, ac), vec3(0)), extent = max(abs(ab), abs(ac));
    // Rounding errors count only as far as they point along the normal. So a level floor has none from its size.
    float error = dot(abs(normal), abs(position) + 0.5 * extent);

    Surface surface;
    bool is_instanced = INSTANCES && hit.instance != NONE;
    Instance instance;
    if (is_instanced) instance = scene.instances.at[hit.instance];
    surface.front = dot(normal, is_instanced ? vec4(ray.direction, 0) * instance.to_object : ray.direction) < 0.0;
    surface.bulge = bulge_at(triangle, weights, position, surface.front ? normal : -normal);
    if (is_instanced) {
        mat3 linear = mat3(instance.to_world), inverse_transpose = mat3(instance.to_object);
        vec3 shift = vec3(instance.to_world[0].w, instance.to_world[1].w, instance.to_world[2].w);
        // The way into the world, and the next ray's way back, round each of their terms.
        vec3 terms = abs(position) * absolute(linear) + abs(shift);
        error += dot(abs(normal), terms * absolute(inverse_transpose));
        position = vec4(position, 1) * instance.to_world;
        extent = extent * absolute(linear);
        normal = inverse_transpose * normal;
        float normal_scale = 1.0 / max(length(normal), 1e-30);
        error *= normal_scale;
        surface.bulge *= normal_scale;
        normal *= normal_scale;
        attributes.normal = inverse_transpose * attributes.normal;
        attributes.tangent = vec4(attributes.tangent.xyz * linear, determinant(linear) < 0.0 ? -attributes.tangent.w : attributes.tangent.w);
    }
    if (normal == vec3(0)) normal = ray.direction;
    // On a triangle that dwarfs the ray, the corners give the place across it less exactly than the ray does.
    if (VAST && hit.t < DWARFED * max3(extent)) {
        vec3 along_ray = ray.origin + hit.t * ray.direction;
        position = along_ray + dot(position - along_ray, normal) * normal;
        error += dot(abs(normal), abs(along_ray) + abs(position - along_ray));
    }

    // Where nothing is small enough to be jumped over, rays start clear of a wall's own boxes, which is much faster.
    if (!VAST) error += 3.0 * (max3(extent) + max3(abs(position)));

    surface.position = position;
    surface.offset = exp2(-21.0) * error;
    surface.normal = surface.smooth_normal = surface.shading_normal = surface.coat_normal = surface.front ? normal : -normal;
    surface.triangle = PlacedTriangle(triangle.id, hit.instance);
    surface.material_index = triangle.material;
    surface.material = scene.materials.at[triangle.material];
    surface.material.base_colour *= attributes.colour;
    note_twin(surface, hit, ray.direction);

    vec3 bump = vec3(0, 0, 1), coat_bump = bump;
    if (TEXTURES) apply_textures(surface.material, attributes.uvs, bump, coat_bump);
    vec3 smoothed = VERTICES ? unit_or(attributes.normal, normal) : normal;
    vec3 tangent = unit_or(attributes.tangent.xyz - smoothed * dot(smoothed, attributes.tangent.xyz), vec3(0));
    mat3 basis = mat3(tangent, cross(smoothed, tangent) * (attributes.tangent.w < 0.0 ? -1.0 : 1.0), smoothed);
    if (VERTICES) {
        // The triangle decides the side, even where the file's normals point the other way.
        if (dot(smoothed, surface.normal) < 0.0) basis = -basis;
        surface.smooth_normal = basis[2];
        surface.shading_normal = unit_or(basis * bump, basis[2]);
        if (LAYERS) surface.coat_normal = unit_or(basis * coat_bump, basis[2]);
    }
    if (ANISOTROPY) {
        // A mesh with no tangents is taken to have level ones.
        vec3 level = unit_or(cross(vec3(0, 1, 0), smoothed), vec3(1, 0, 0));
        if (tangent == vec3(0)) basis = mat3(level, cross(smoothed, level), smoothed);
        surface.brushing = basis * vec3(surface.material.anisotropy_direction, 0);
    }
    return surface;
}
