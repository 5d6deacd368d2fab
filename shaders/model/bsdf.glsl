// glTF's material as a sum of lobes. Each layer passes on only what it does not reflect, so the sum
// never gains light. Directions point away from the surface.

#include "model/ggx.glsl"
#include "model/albedo.glsl"

// The lobes of facets, as indices into `Bsdf.chances`.
const uint LOBE_GLOSS = 0, LOBE_THIN = 1, LOBE_GLASS = 2, LOBE_COAT = 3;

// A sheet that blurs less than this counts as a pane, and bends nothing. It is a roughness of 0.05.
const float PANE_ALPHA = 0.002501;
// The same for a boundary between two media that differ by less than this. Its rays would have no facet to belong to.
const float LEAST_CONTRAST = 0.01;

struct Bsdf {
    vec3 towards_eye;
    vec3 geometric_normal;
    vec4 chances;              // of sampling each lobe of facets
    float translucent_chance;  // the rest goes to diffuse and sheen
    float albedo;              // roughly what all the lobes scatter together

    vec3 diffuse;
    vec3 translucent;  // diffuse on the far side
    vec3 diffuse_normal;

    // Gloss: the reflection of metal and dielectric together, head on and at the rim.
    Facets facets;
    float cos_out;
    vec3 f0;
    vec3 f90;

    vec3 thin;  // a lobe like it on the far side of a rough sheet
    float thin_alpha;
    vec3 straight;  // what passes undeflected. No lobe has it: see path.glsl
    vec3 passing;   // all that passes the glass, deflected or not

    float glass;  // the share that is the boundary of a volume
    vec3 glass_f0;
    float glass_f90;
    vec4 glass_film;  // the reflectance of a film on it, and how much of that there is
    vec3 tint;
    float eta;

    vec3 sheen;
    float sheen_alpha;

    float coat;
    Facets coat_facets;
};

// A shading normal may send the mirror direction into the surface, which would show as a black rim.
// This bends it just far enough that the direction grazes the surface instead.
vec3 keep_reflection_above(vec3 shading_normal, vec3 normal, vec3 towards_eye) {
    vec3 mirrored = reflect(-towards_eye, shading_normal);
    float lack = min(0.9 * dot(towards_eye, normal), 0.02) - dot(mirrored, normal);
    if (lack <= 0.0 && dot(shading_normal, towards_eye) > 0.0) return shading_normal;
    return unit_or(towards_eye + unit_or(mirrored + max(lack, 0.0) * normal, normal), normal);
}

// A Lambertian surface: every other lobe is off.
Bsdf matte_bsdf(Surface surface, vec3 towards_eye) {
    Bsdf bsdf;
    bsdf.towards_eye = towards_eye;
    bsdf.geometric_normal = surface.normal;
    bsdf.chances = vec4(0);
    bsdf.translucent_chance = 0.0;
    bsdf.albedo = 1.0;

    bsdf.diffuse = surface.material.base_colour.rgb;
    bsdf.translucent = vec3(0);
    bsdf.diffuse_normal = surface.shading_normal;

    vec3 normal = VERTICES ? keep_reflection_above(surface.shading_normal, surface.normal, towards_eye) : surface.normal;
    bsdf.facets = round_facets(normal, ggx_alpha(surface.material.roughness));
    bsdf.cos_out = clamp(dot(towards_eye, normal), 1e-6, 1.0);
    bsdf.f0 = bsdf.f90 = vec3(0);

    bsdf.thin = bsdf.straight = bsdf.passing = vec3(0);
    bsdf.thin_alpha = 1.0;

    bsdf.glass = bsdf.glass_f90 = 0.0;
    bsdf.glass_f0 = bsdf.tint = vec3(0);
    bsdf.glass_film = vec4(0);
    bsdf.eta = 1.5;

    bsdf.sheen = vec3(0);
    bsdf.sheen_alpha = 1.0;

    bsdf.coat = 0.0;
    bsdf.coat_facets = round_facets(surface.normal, 1.0);
    return bsdf;
}

// Adds the clearcoat, and returns the share of the light that it reflects.
float add_coat(inout Bsdf bsdf, Surface surface) {
    float roughness = surface.material.clearcoat_roughness;
    vec3 normal = VERTICES ? keep_reflection_above(surface.coat_normal, surface.normal, bsdf.towards_eye) : surface.normal;
    vec4 albedo = albedos(clamp(dot(bsdf.towards_eye, normal), 0.0, 1.0), roughness);
    bsdf.coat = surface.material.clearcoat;
    bsdf.coat_facets = round_facets(normal, ggx_alpha(roughness));
    bsdf.chances[LOBE_COAT] = bsdf.coat * (0.04 * albedo.x + albedo.y);
    return bsdf.chances[LOBE_COAT];
}

// Adds the sheen, which gets the share `arriving` of the light. Returns the share that it reflects.
float add_sheen(inout Bsdf bsdf, PackedMaterial material, float arriving) {
    // The lobe reflects more than it receives at the very edge, so it is scaled down there.
    float albedo = albedos(bsdf.cos_out, material.sheen_roughness).w;
    bsdf.sheen = arriving * material.sheen_colour / max(albedo, 1.0);
    bsdf.sheen_alpha = max(material.sheen_roughness * material.sheen_roughness, 0.05);
    return max3(bsdf.sheen) * albedo;
}

// Fresnel's equations, stretched so that they run from the material's f0 to its f90.
vec3 glass_fresnel(Bsdf bsdf, float cosine, float eta) {
    float exact = fresnel(cosine, eta), head_on = f0_of(eta);
    if (exact == 1.0) return vec3(1);
    vec3 bare = mix(bsdf.glass_f0, vec3(bsdf.glass_f90), clamp((exact - head_on) / (1.0 - head_on), 0.0, 1.0));
    return IRIDESCENCE ? mix(bare, bsdf.glass_film.rgb, bsdf.glass_film.a) : bare;
}

// Makes this share of the surface the boundary of a volume.
void add_glass(inout Bsdf bsdf, Surface surface, float share, vec4 film) {
    if (abs(surface.eta - 1.0) < LEAST_CONTRAST) {
        bsdf.straight = bsdf.passing = share * surface.tint;
        return;
    }
    bsdf.chances[LOBE_GLASS] = share;
    // Scaled up by what rough facets would lose to each other's shadows.
    bsdf.glass = share / glass_albedo(bsdf.cos_out, surface.material.roughness, surface.eta, surface.material.specular);
    bsdf.glass_f0 = min(f0_of(surface.eta) * surface.material.specular_colour, 1.0) * surface.material.specular;
    bsdf.glass_f90 = surface.material.specular;
    bsdf.glass_film = film;
    bsdf.tint = surface.tint;
    bsdf.eta = surface.eta;
    // A ray that has not been bent on its way in leaves a slab as it entered it, and not at the critical angle.
    bsdf.passing = share * surface.tint * (1.0 - max3(glass_fresnel(bsdf, bsdf.cos_out, max(bsdf.eta, 1.0 / bsdf.eta))));
}

// Lets this much light pass a thin sheet. The nearer its index of refraction is to 1, the less it blurs.
void add_sheet(inout Bsdf bsdf, PackedMaterial material, vec3 passing) {
    float alpha = bsdf.facets.alpha * min(2.0 * (material.ior - 1.0), 1.0);
    bsdf.passing = passing;
    if (alpha < PANE_ALPHA) {
        bsdf.straight = passing;
    } else {
        vec4 albedo = albedos(bsdf.cos_out, sqrt(alpha));
        bsdf.thin = passing / (albedo.x + albedo.y);
        bsdf.thin_alpha = alpha;
        bsdf.chances[LOBE_THIN] = max3(passing);
    }
}

// Stretches the gloss along the surface's tangent, and returns its albedos.
vec4 brush(inout Bsdf bsdf, Surface surface) {
    float strength = surface.material.anisotropy, roughness = surface.material.roughness;
    vec3 normal = bsdf.facets.normal;
    bsdf.facets.tangent = unit_or(cross(cross(normal, surface.brushing), normal), basis_around(normal)[0]);
    bsdf.facets.alpha_along = mix(bsdf.facets.alpha, 1.0, strength * strength);

    float along = dot(bsdf.towards_eye, bsdf.facets.tangent) * inversesqrt(max(1.0 - bsdf.cos_out * bsdf.cos_out, 1e-6));
    // The mean over all directions only tints, so that of round facets of about this width will do.
    float mean = albedos(1.0, sqrt(0.5 * (bsdf.facets.alpha + bsdf.facets.alpha_along))).z;
    return vec4(brushed_albedos(bsdf.cos_out, along, roughness, strength), mean, 0);
}

// Adds the metal and the dielectric under the layers, which get the share `arriving` of the light.
void add_base(inout Bsdf bsdf, Surface surface, float arriving) {
    PackedMaterial material = surface.material;
    vec3 base = material.base_colour.rgb, metal_f0 = base, metal_f90 = vec3(1);
    vec3 f0 = min(f0_of(material.ior) * material.specular_colour, 1.0) * material.specular, f90 = vec3(material.specular);
    vec4 film = vec4(0);
    if (IRIDESCENCE && material.iridescence > 0.0 && material.iridescence_thickness > 0.0) {
        // The film's colour is that for the mirror direction, on all facets.
        film = vec4(film_reflectance(material, bsdf.cos_out, f0), material.iridescence);
        vec3 on_metal = film_reflectance(material, bsdf.cos_out, base);
        f0 = mix(f0, film.rgb, film.a);
        f90 = mix(f90, film.rgb, film.a);
        metal_f0 = mix(metal_f0, on_metal, film.a);
        metal_f90 = mix(metal_f90, on_metal, film.a);
    }

    float dielectric = arriving * (1.0 - material.metallic), transmission = TRANSMISSION ? material.transmission : 0.0;
    vec3 film_above_glass = vec3(0);
    if (is_volume(surface)) {
        // The table of what rough glass loses knows no film. So there, what the film adds is a gloss above the glass.
        float apart = smoothstep(0.1, 0.25, material.roughness);
        float bare = fresnel(bsdf.cos_out, max(surface.eta, 1.0 / surface.eta));
        if (IRIDESCENCE) film_above_glass = dielectric * transmission * apart * film.a * max(film.rgb - bare, 0.0);
        add_glass(bsdf, surface, dielectric * transmission - max3(film_above_glass), vec4(film.rgb, (1.0 - apart) * film.a));
        dielectric *= 1.0 - transmission;
        transmission = 0.0;
    }

    vec4 albedo = ANISOTROPY && material.anisotropy > 0.0 ? brush(bsdf, surface) : albedos(bsdf.cos_out, material.roughness);
    vec3 metal = arriving * material.metallic * multiple_scattering(albedo, metal_f0, metal_f90);
    vec3 gloss = multiple_scattering(albedo, f0, f90);
    bsdf.f0 = metal * metal_f0 + dielectric * gloss * f0;
    bsdf.f90 = metal * metal_f90 + dielectric * gloss * f90;
    if (IRIDESCENCE) {
        bsdf.f0 += film_above_glass / (albedo.x + albedo.y);
        bsdf.f90 += film_above_glass / (albedo.x + albedo.y);
    }
    bsdf.chances[LOBE_GLOSS] = max3(bsdf.f0 * albedo.x + bsdf.f90 * albedo.y);

    // What the dielectric does not reflect passes a thin sheet, or is scattered to either side.
    float entering = dielectric * max(1.0 - max3(gloss * (f0 * albedo.x + f90 * albedo.y)), 0.0);
    if (TRANSMISSION && transmission > 0.0) add_sheet(bsdf, material, base * entering * transmission);
    bsdf.diffuse = base * entering * (1.0 - transmission);
    if (TRANSLUCENCY) {
        bsdf.diffuse *= 1.0 - material.diffuse_transmission;
        bsdf.translucent = material.diffuse_transmission_colour * entering * (1.0 - transmission) * material.diffuse_transmission;
        bsdf.translucent_chance = max3(bsdf.translucent);
    }
}

// The layers from the top down.
Bsdf bsdf_at(Surface surface, vec3 towards_eye) {
    Bsdf bsdf = matte_bsdf(surface, towards_eye);
    if (!GLOSS) return bsdf;

    float arriving = 1.0, sheen_albedo = 0.0;
    if (LAYERS) {
        arriving -= add_coat(bsdf, surface);
        sheen_albedo = add_sheen(bsdf, surface.material, arriving);
        arriving -= sheen_albedo;
    }
    add_base(bsdf, surface, arriving);

    // So far each chance is what its lobe scatters. Diffuse and sheen share the cosine-weighted one.
    bsdf.albedo = dot(bsdf.chances, vec4(1)) + bsdf.translucent_chance + max3(bsdf.diffuse) + sheen_albedo;
    bsdf.chances /= max(bsdf.albedo, 1e-20);
    bsdf.translucent_chance /= max(bsdf.albedo, 1e-20);
    return bsdf;
}

vec3 approximate_albedo(Bsdf bsdf) {
    return GLOSS ? vec3(bsdf.albedo) : bsdf.diffuse;
}

// The chance of sampling the diffuse reflection and the sheen.
float diffuse_chance(Bsdf bsdf) {
    return max(1.0 - dot(bsdf.chances, vec4(1)) - bsdf.translucent_chance, 0.0);
}

// In the three functions below, rgb is the BSDF times the cosine, and w the density of sampling the direction.

// Light from the far side.
vec4 evaluate_through(Bsdf bsdf, vec3 towards_light) {
    vec3 normal = bsdf.facets.normal;
    vec4 sum = vec4(0);
    if (TRANSLUCENCY) sum = vec4(bsdf.translucent, bsdf.translucent_chance) * max(-dot(towards_light, bsdf.diffuse_normal), 0.0) / PI;
    if (!TRANSMISSION || dot(towards_light, normal) >= 0.0) return sum;

    vec3 facet = unit_or(bsdf.towards_eye + reflect(towards_light, normal), normal);
    vec2 visible = ggx_visible(round_facets(normal, bsdf.thin_alpha), facet, bsdf.towards_eye, towards_light);
    sum += 0.25 * vec4(bsdf.thin * visible.y, bsdf.chances[LOBE_THIN] * visible.x);

    // Walter et al., "Microfacet Models for Refraction through Rough Surfaces" (2007). As in Cycles, radiance is
    // not made denser inside a volume. That would cancel on the way out, and an open mesh has no way out.
    facet = unit_or(bsdf.towards_eye + bsdf.eta * towards_light, normal);
    facet = dot(facet, normal) < 0.0 ? -facet : facet;
    float near = dot(facet, bsdf.towards_eye), far = -dot(facet, towards_light), bend = near - bsdf.eta * far;
    if (VOLUMES && bsdf.glass > 0.0 && near > 0.0 && far > 0.0) {
        visible = ggx_visible(round_facets(normal, bsdf.facets.alpha), facet, bsdf.towards_eye, towards_light);
        float refracted = (1.0 - max3(glass_fresnel(bsdf, near, bsdf.eta))) * near * far * bsdf.eta * bsdf.eta / (bend * bend);
        sum += refracted * vec4(bsdf.glass * bsdf.tint * visible.y, bsdf.chances[LOBE_GLASS] * visible.x);
    }
    return sum;
}

// Light from the eye's side.
vec4 evaluate_reflection(Bsdf bsdf, vec3 towards_light) {
    vec4 sum = vec4(bsdf.diffuse, diffuse_chance(bsdf)) * max(dot(towards_light, bsdf.diffuse_normal), 0.0) / PI;
    if (!GLOSS) return sum;

    vec3 normal = bsdf.facets.normal, facet = unit_or(bsdf.towards_eye + towards_light, normal);
    float cos_in = dot(towards_light, normal), cos_facet = dot(facet, bsdf.towards_eye), weight = schlick_weight(cos_facet);
    if (cos_in > 0.0) {
        vec2 visible = ggx_visible(bsdf.facets, facet, bsdf.towards_eye, towards_light);
        sum += 0.25 * vec4(mix(bsdf.f0, bsdf.f90, weight) * visible.y, bsdf.chances[LOBE_GLOSS] * visible.x);
        if (VOLUMES) {
            if (ANISOTROPY) visible = ggx_visible(round_facets(normal, bsdf.facets.alpha), facet, bsdf.towards_eye, towards_light);
            vec3 reflected = glass_fresnel(bsdf, cos_facet, bsdf.eta);
            sum += 0.25 * vec4(bsdf.glass * reflected * visible.y, bsdf.chances[LOBE_GLASS] * max3(reflected) * visible.x);
        }
    }
    if (LAYERS && cos_in > 0.0) {
        // Estevez and Kulla's "Charlie" distribution (2017), with Ashikhmin's visibility.
        float cosine = dot(facet, normal), power = 1.0 / bsdf.sheen_alpha;
        float charlie = (2.0 + power) * pow(max(1.0 - cosine * cosine, 1e-12), 0.5 * power) / (2.0 * PI);
        sum.rgb += bsdf.sheen * charlie * cos_in / (4.0 * (cos_in + bsdf.cos_out - cos_in * bsdf.cos_out));
    }
    if (LAYERS && dot(towards_light, bsdf.coat_facets.normal) > 0.0) {
        vec2 visible = ggx_visible(bsdf.coat_facets, facet, bsdf.towards_eye, towards_light);
        sum += 0.25 * vec4(vec3(bsdf.coat * mix(0.04, 1.0, weight) * visible.y), bsdf.chances[LOBE_COAT] * visible.x);
    }
    return sum;
}

// The triangle decides the side, so that shading normals leak no light.
vec4 evaluate_bsdf(Bsdf bsdf, vec3 towards_light) {
    bool is_reflected = dot(towards_light, bsdf.geometric_normal) > 0.0;
    return is_reflected ? evaluate_reflection(bsdf, towards_light) : evaluate_through(bsdf, towards_light);
}

// Where a number lies within its own stretch of these running sums.
float place_in_stretch(vec4 ends, float number) {
    vec4 below = mix(vec4(0), ends, lessThanEqual(ends, vec4(number))), above = mix(vec4(1), ends, greaterThan(ends, vec4(number)));
    float low = max(max3(below.xyz), below.w), high = min(-max3(-above.xyz), above.w);
    return min((number - low) / (high - low), 0.9999999);
}

// Draws a direction from one lobe. It fails if that lands on the side where the lobe is not. `side_choice` is for the
// lobes that have two sides.
bool sample_bsdf(Bsdf bsdf, vec2 u, float side_choice, out vec3 towards_light) {
    // The running sums of the chances: `choice` picks the lobe in whose stretch it falls.
    vec4 ends = bsdf.chances;
    ends.yzw += ends.xyz;
    ends.zw += ends.xy;
    // One number picks the lobe and then goes on, so that each lobe's directions stay evenly spread.
    float choice = u.x;
    if (GLOSS) u.x = place_in_stretch(ends, choice);
    bool through = false;
    vec3 normal;
    if (!GLOSS || choice >= ends[LOBE_COAT]) {
        normal = bsdf.diffuse_normal;
        through = TRANSLUCENCY && side_choice * (1.0 - ends[LOBE_COAT]) < bsdf.translucent_chance;
        towards_light = cosine_weighted(through ? -normal : normal, u);
    } else {
        bool coat = LAYERS && choice >= ends[LOBE_GLASS];
        bool glass = VOLUMES && !coat && choice >= ends[LOBE_THIN];
        bool thin = TRANSMISSION && !coat && !glass && choice >= ends[LOBE_GLOSS];
        Facets facets = coat ? bsdf.coat_facets : bsdf.facets;
        if (glass || thin) facets = round_facets(facets.normal, thin ? bsdf.thin_alpha : facets.alpha);
        normal = facets.normal;

        vec3 facet = ggx_sample_facet(facets, bsdf.towards_eye, u);
        towards_light = reflect(-bsdf.towards_eye, facet);
        if (glass) {
            float reflectance = max3(glass_fresnel(bsdf, dot(facet, bsdf.towards_eye), bsdf.eta));
            through = side_choice >= reflectance;
            if (through) towards_light = refract(-bsdf.towards_eye, facet, 1.0 / bsdf.eta);
        } else if (thin) {
            through = true;
            towards_light = reflect(towards_light, normal);
        }
    }
    vec2 sides = vec2(dot(towards_light, normal), dot(towards_light, bsdf.geometric_normal));
    return through ? max(sides.x, sides.y) < 0.0 : min(sides.x, sides.y) > 0.0;
}
