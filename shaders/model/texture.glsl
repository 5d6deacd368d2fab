// Vertex attributes and textures. There are no mip levels: jittered samples average a pixel's footprint.

#include "srgb.glsl"

struct Attributes {
    vec4 uvs;
    vec4 colour;
    vec4 tangent;
    vec3 normal;
};

Attributes interpolate(uint corners, vec3 weights) {
    if (!VERTICES || corners == NONE) return Attributes(vec4(0), vec4(1), vec4(0), vec3(0));
    Attributes sum = Attributes(vec4(0), vec4(0), vec4(0), vec3(0));
    for (uint i = 0; i < 3; i++) {
        Vertex vertex = scene.vertices.at[scene.corners.at[corners + i]];
        sum.uvs += weights[i] * vertex.uvs;
        sum.colour += weights[i] * vec4(unpackUnorm2x16(vertex.colour.x), unpackUnorm2x16(vertex.colour.y));
        sum.tangent += weights[i] * vec4(unpackSnorm2x16(vertex.tangent.x), unpackSnorm2x16(vertex.tangent.y));
        sum.normal += weights[i] * vertex.normal;
    }
    return sum;
}

// Into [0, 1].
float wrap_coordinate(float u, uint wrap) {
    return wrap == WRAP_REPEAT ? fract(u) : wrap == WRAP_MIRROR ? 1.0 - abs(2.0 * fract(0.5 * u) - 1.0) : u;
}

vec4 texel(PackedTexture use, ivec2 at) {
    // A filter reaches one texel past the edge. The clamp also keeps a NaN coordinate inside the image.
    at = mix(at, at + use.size * (ivec2(lessThan(at, ivec2(0))) - ivec2(equal(at, use.size))), equal(use.wrap, uvec2(WRAP_REPEAT)));
    at = clamp(at, ivec2(0), use.size - 1);
    vec4 value = unpackUnorm4x8(use.texels.at[at.y * use.size.x + at.x]);
    return (use.flags & TEXTURE_SRGB) != 0 ? vec4(from_srgb(value.rgb), value.a) : value;
}

vec4 look_up(PackedTexture use, vec4 uvs) {
    vec3 uv = vec3(use.uv_set == 0 ? uvs.xy : uvs.zw, 1);
    vec2 wrapped = vec2(wrap_coordinate(dot(use.u_row, uv), use.wrap.x), wrap_coordinate(dot(use.v_row, uv), use.wrap.y));
    vec2 position = clamp(wrapped, 0.0, 1.0) * vec2(use.size) - 0.5, weight = fract(position);
    if ((use.flags & TEXTURE_NEAREST) != 0) weight = step(0.5, weight);
    ivec2 first = ivec2(floor(position));
    // In this form four equal texels give exactly their value, which an alpha cutoff can tell.
    vec4 a = texel(use, first), b = texel(use, first + ivec2(0, 1));
    a += weight.x * (texel(use, first + ivec2(1, 0)) - a);
    b += weight.x * (texel(use, first + ivec2(1, 1)) - b);
    return a + weight.y * (b - a);
}

// How much of the surface is there at this point: 0 or 1 for MASK, anything between for BLEND.
float coverage(Triangle triangle, vec3 weights) {
    uint flags = scene.materials.at[triangle.material].flags;
    if (!CUTOUTS || (flags & (MATERIAL_MASK | MATERIAL_BLEND)) == 0) return 1.0;
    PackedMaterial material = scene.materials.at[triangle.material];
    Attributes attributes = interpolate(triangle.corners, weights);
    float alpha = material.base_colour.a * attributes.colour.a;
    if (TEXTURES && material.base_texture != NONE) alpha *= look_up(scene.textures.at[material.base_texture], attributes.uvs).a;
    // The weights add up to 1 only roughly, and alpha equal to the cutoff must be solid.
    return (flags & MATERIAL_MASK) != 0 ? step(material.alpha_cutoff, alpha * 1.000001) : alpha;
}
